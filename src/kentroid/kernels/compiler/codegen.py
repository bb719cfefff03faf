"""From a kernel's source to object code. Only the compiler's process imports this.

It uses private interfaces of Numba, which is why pyproject.toml pins Numba's version.
"""

from typing import Any

from llvmlite import binding
from numba.core import codegen
from numba.core.registry import cpu_target

from kentroid.kernels.compiler.signatures import signatures_of
from kentroid.kernels.compiler.wrapper import Variant, wrap

# Nothing runs in this process, so Numba need not make machine code of each function that it meets.
codegen.JITCodeLibrary._finalize_specific = lambda library: None
codegen.JITCPUCodegen.set_env = lambda generator, name, environment: None


def object_code(dispatcher: Any, symbol: str) -> bytes:
    """An object file whose one public symbol is the PyMethodDef of the kernel."""
    context = cpu_target.target_context
    machine = context.codegen()._tm
    module = binding.parse_assembly(str(context.create_module(symbol)))
    compiled = []
    for parameters in signatures_of(dispatcher.py_func):
        kinds = tuple(parameters.values())
        dispatcher.compile(kinds)
        result = dispatcher.overloads[kinds]
        if result.library.has_dynamic_globals:
            raise TypeError("A kernel cannot use a large global array or a pointer. Pass it as an argument.")
        module.link_in(result.library._final_module, preserve=True)
        compiled.append((result.fndesc.llvm_func_name, parameters, result.signature.return_type))

    _keep_only(module, machine, [name for name, _, _ in compiled])
    variants = [Variant(*facts, _may_write(module.get_function(facts[0]))) for facts in compiled]
    module.link_in(binding.parse_assembly(str(wrap(context, dispatcher.__name__, symbol, variants))))
    _keep_only(module, machine, [symbol])
    module.verify()
    for function in module.functions:
        if function.is_declaration and function.name.lower().startswith(("numba", "nrt_")):
            raise TypeError(f"A kernel cannot call {function.name}, which is part of Numba's runtime.")
    return machine.emit_object(module)


def _keep_only(module: Any, machine: Any, public: list[str]) -> None:
    """Make every other symbol private, drop what is unused, and mark the pointers that are only read."""
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in public:
            value.linkage = "internal"
    passes = binding.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_sroa_pass()
    passes.add_post_order_function_attributes_pass()
    passes.run(module, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options()))


def _may_write(function: Any) -> list[bool]:
    arguments = list(function.arguments)[2:]  # the first two take the result and the exception
    return [not {b"readonly", b"readnone"} & set(argument.attributes) for argument in arguments]
