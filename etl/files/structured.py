from tagfield.etl.files.formats.tables import ROWS_PER_BATCH as ROWS_PER_BATCH
