"""Addresses in intrinsics. LLVM's pointers carry no type, so this keeps the element's type beside one."""

from typing import Any, NamedTuple

from kentroid.kernels.compiler.toolkit import ir

OPAQUE = ir.PointerType()


class Pointer(NamedTuple):
    builder: Any
    address: Any
    element: Any

    @staticmethod
    def from_integer(builder: Any, address: Any, element: Any) -> "Pointer":
        return Pointer(builder, builder.inttoptr(address, OPAQUE), element)

    @staticmethod
    def into(context: Any, builder: Any, array_type: Any, array: Any) -> "Pointer":
        """To an array's first element."""
        field = context.make_array(array_type)(context, builder, array)._get_ptr_by_name("data")
        return Pointer(builder, builder.load(field, typ=OPAQUE), context.get_data_type(array_type.dtype))

    def plus(self, offset: Any) -> "Pointer":
        return self._replace(address=self.builder.gep(self.address, [offset], source_etype=self.element))

    def load(self) -> Any:
        return self.builder.load(self.address, typ=self.element)

    def load_vector(self, count: int) -> Any:
        return self.builder.load(self.address, typ=ir.VectorType(self.element, count), align=1)

    def store_vector(self, value: Any) -> None:
        self.builder.store(value, self.address, align=1)
