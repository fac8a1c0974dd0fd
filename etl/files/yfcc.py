from tagfield.etl.files.formats.yfcc import yfcc_photos as yfcc_photos
