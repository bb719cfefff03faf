"""A data frame as the table of a query, in three databases."""

import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from functools import partial

import duckdb
import pandas as pd
import pytest


def in_duckdb(frame, table, sql):
    with duckdb.connect() as connection:
        connection.register(table, frame)
        return connection.sql(sql).df()


def in_sqlite(frame, table, sql):
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql(table, connection, index=False)
        return pd.read_sql(sql, connection)


@contextmanager
def postgresql():
    """A server of its own, reached only through a socket in a private folder."""
    psycopg = pytest.importorskip("psycopg")
    initdb = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("needs PostgreSQL")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        pg_ctl = [os.path.join(os.path.dirname(os.path.realpath(initdb)), "pg_ctl"), "-D", "data"]
        run([initdb, "-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"])
        run([*pg_ctl, "-l", "log", "-o", f"-k {folder} -c listen_addresses=''", "start"])
        try:
            with psycopg.connect(host=folder, user="tester", dbname="postgres") as connection:
                yield partial(_in_postgresql, connection)
        finally:
            run([*pg_ctl, "-m", "immediate", "stop"])


def _in_postgresql(connection, frame, table, sql):
    def quoted(name):
        return '"' + name.replace('"', '""') + '"'

    types = {"f": "double precision", "i": "bigint", "b": "boolean"}
    columns = ", ".join(
        f"{quoted(name)} {types.get(dtype.kind, 'text')}" for name, dtype in frame.dtypes.items()
    )
    with connection.transaction(force_rollback=True), connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE {quoted(table)} ({columns})")
        with cursor.copy(f"COPY {quoted(table)} FROM STDIN") as copy:
            for row in frame.astype(object).where(frame.notna(), None).itertuples(index=False):
                copy.write_row(row)
        cursor.execute(sql)
        return pd.DataFrame(cursor.fetchall(), columns=[column.name for column in cursor.description])
