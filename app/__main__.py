from tagfield.cli import run

run()
