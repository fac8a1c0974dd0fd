"""The tag and co-occurrence stages on Apache Spark, for a store or for files.

pyspark is optional, so no module here imports it before a session has been asked for.
"""

from tagfield.etl.spark.files import count_files
from tagfield.etl.spark.store import spark_engine

__all__ = ["count_files", "spark_engine"]
