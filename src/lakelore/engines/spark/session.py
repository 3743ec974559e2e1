"""Starts Spark for a command."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

from lakelore.errors import InputError
from lakelore.extras import needs_extra
from lakelore.sources.table import SparkSession
from lakelore.storage.secrets import scrub

if TYPE_CHECKING:
    from pyspark.sql.connect.client import SparkConnectClient


def chosen_session(engine: str | None, master: str | None, remote: str | None) -> AbstractContextManager[SparkSession]:
    """Starts Spark if these settings ask for it. Otherwise the session is None."""
    if master and remote:
        raise InputError("Choose one of --spark-master and --spark-remote.")
    if engine == "local" and (master or remote):
        raise InputError("--engine local does not use Spark. Leave out one or the other.")
    return own_session(master, remote) if engine == "spark" or master or remote else nullcontext()


@contextmanager
def own_session(master: str | None = None, remote: str | None = None) -> Iterator[SparkSession]:
    """Yields a session, and stops it afterwards unless it was already running.

    Apart from `master` and `remote`, Spark's own settings apply.
    """
    warnings.filterwarnings("ignore", module="pyspark")
    with needs_extra("spark", "The Spark engine"):
        from pyspark import sql
    if not master and not remote and (running := sql.SparkSession.getActiveSession()):
        yield running
        return
    try:
        if remote:
            session = sql.SparkSession.builder.remote(remote).create()
            # By default, a server that does not answer is tried for ten minutes.
            with _few_retries(session.client):
                session.version  # noqa: B018
        else:
            builder = sql.SparkSession.builder.appName("lakelore").config("spark.ui.showConsoleProgress", "false")
            session = (builder.master(master) if master else builder).getOrCreate()
            with suppress(Exception):  # Spark's settings may select a Connect server, which keeps its own log.
                session.sparkContext.setLogLevel("OFF")
    except Exception as error:  # Py4J, gRPC and Spark's own errors share no base.
        text = error.details() if hasattr(error, "details") else str(error)
        lines = [line.strip(": ") for line in text.strip().splitlines()] or [type(error).__name__]
        cause = lines[1] if lines[0].startswith("An error occurred") and len(lines) > 1 else lines[0]
        raise InputError(scrub(f"Cannot start a Spark session: {cause[:300]}")) from None
    try:
        yield session
    finally:
        session.stop()


@contextmanager
def _few_retries(client: "SparkConnectClient") -> Iterator[None]:
    from pyspark.sql.connect.client.retries import DefaultPolicy

    usual = client.get_retry_policies()
    client.set_retry_policies([DefaultPolicy(max_retries=4)])
    yield
    client.set_retry_policies(usual)
