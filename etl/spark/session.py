"""Starting and stopping Spark."""

import os
import shutil
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

lazy from pyspark import SparkConf, SparkContext
lazy from pyspark.java_gateway import launch_gateway
lazy from pyspark.sql import SparkSession

from tagfield.etl.files.formats.tables import ROWS_PER_BATCH
from tagfield.etl.spark.failures import INSTALL_JAVA, SparkError, plain_failures

LOOPBACK = "127.0.0.1"

_JAVA_OPTIONS = [
    "-XX:+UseParallelGC",  # the default is slow with big values
    "-XX:MetaspaceSize=256m",  # or loading Spark's classes sets off full collections
    # Optimise only the hottest code, or the compiler would take a fifth of a short job's time.
    "-XX:Tier4InvocationThreshold=500000",
    "-XX:Tier4CompileThreshold=1500000",
    "-XX:Tier4BackEdgeThreshold=1000000",
]
_PROPERTIES = {
    "spark.app.name": "tagfield",
    "spark.buffer.size": "1048576",  # between Java and Python
    "spark.driver.maxResultSize": "0",  # a store's tables come back whole
    "spark.executorEnv.TAGFIELD_THREADS": "1",  # Spark already runs a task on each core
    "spark.rpc.message.maxSize": "1024",  # MiB: a task carries a batch of a store's photos
    "spark.sql.artifact.isolation.enabled": "false",  # or generated code loads classes by RPC
    "spark.ui.showConsoleProgress": "false",
}
_LOCAL_PROPERTIES = {
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.ui.enabled": "false",
    "spark.driver.defaultJavaOptions": " ".join(_JAVA_OPTIONS),
}
_SQL_PROPERTIES = {
    "spark.sql.adaptive.enabled": "false",  # the partitions are already chosen
    # The batch from which `import` decides what separates tags.
    "spark.sql.execution.arrow.maxRecordsPerBatch": str(ROWS_PER_BATCH),
    # Keeps the driver's blocks out of the query plan, and gives each a task.
    "spark.sql.execution.arrow.localRelationThreshold": "0",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    # Without it, Spark refuses any file that has a column of pandas' timestamps.
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    # A step that runs again may send the same counts as other bytes. Spark would take that for a
    # different result, and redo or give up the steps that follow.
    "spark.sql.shuffle.orderIndependentChecksum.enabled": "false",
    "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch": "false",
}


def missing_software() -> str | None:
    """What to install before Spark can run, if anything."""
    home = os.environ.get("JAVA_HOME")
    lacks = []
    if not find_spec("pyspark"):
        lacks.append("pyspark is missing: in tagfield's folder, run pip install '.[spark]'")
    if not shutil.which("java", path=home and Path(home, "bin")):
        lacks.append(
            f"Java is missing{f' from JAVA_HOME ({home})' if home else ''}: {INSTALL_JAVA}"
        )
    return "\n".join(lacks) or None


@contextmanager
def spark_session(
    master: str, properties: Mapping[str, str] | None = None
) -> Iterator[SparkSession]:
    """A session on the Spark that this process already runs, or else on a new one."""
    if lack := missing_software():
        raise SparkError(lack)
    # Everything here stays in Arrow, so pyspark's doubts about pandas 3 do not apply.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    with ExitStack() as stack:
        running = SparkSession.getActiveSession()
        log = None if running else stack.enter_context(_log_file())
        with plain_failures(log):  # innermost, since only a living Java can describe its errors
            if log:
                running = _start(master, properties or {}, log, stack)
            session = running.newSession()  # so that a caller's own settings stay as they are
            for name, value in _SQL_PROPERTIES.items():
                session.conf.set(name, value)
            yield session


@contextmanager
def _log_file() -> Iterator[IO[bytes]]:
    """Takes Java's output, and is kept only if an error points to it."""
    with tempfile.NamedTemporaryFile(prefix="tagfield-spark-", suffix=".log", delete=False) as log:
        try:
            yield log
        finally:
            if log.name not in str(sys.exception()):
                Path(log.name).unlink(missing_ok=True)


def _start(master: str, given: Mapping[str, str], log: IO[bytes], stack: ExitStack) -> SparkSession:
    """Java runs until `stack` closes. Left to pyspark, it would outlive its master's settings."""
    properties = dict(_PROPERTIES)
    # Spark's own 1g is too little for a local master, whose driver runs every task.
    variables = {"SPARK_DRIVER_MEMORY": os.environ.get("SPARK_DRIVER_MEMORY", "4g")}
    if master.startswith("local"):
        properties |= _LOCAL_PROPERTIES
        variables |= {
            "SPARK_LOCAL_IP": LOOPBACK,
            "SPARK_LOCAL_HOSTNAME": LOOPBACK,
            "PYSPARK_PYTHON": os.environ.get("PYSPARK_PYTHON", sys.executable),
        }
    conf = (
        SparkConf(loadDefaults=False).setAll((properties | dict(given)).items()).setMaster(master)
    )
    with _environment(variables), _own_interrupts():
        # The umask keeps Spark's scratch files, which hold the data, from other users.
        gateway = launch_gateway(conf, {"stdout": log, "stderr": log, "umask": 0o077})
        stack.enter_context(gateway.proc)  # Java ends when its input closes
        stack.callback(gateway.shutdown)
        for name in ("_gateway", "_jvm"):
            stack.callback(setattr, SparkContext, name, None)
        session = SparkSession(SparkContext(conf=conf, gateway=gateway))

    # pyspark's server of accumulators prints a trace if Java dies, and takes a second to stop.
    server = session.sparkContext._accumulatorServer
    server.handle_error = lambda *_: None
    server.shutdown = threading.Thread(target=server.shutdown, daemon=True).start

    @stack.callback
    def stop() -> None:
        with suppress(SparkError), plain_failures(None):  # Java may have died already
            session.stop()

    return session


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _own_interrupts() -> Iterator[None]:
    """Undo pyspark's handler of Ctrl-C, which calls into Java while a call is under way."""
    handler = signal.getsignal(signal.SIGINT)
    yield
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, handler)
