from tagfield.cli import main

main(prog_name="tagfield")
