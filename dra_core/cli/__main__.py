from dra_core.cli import program

program()
