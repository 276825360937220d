from fusewise.cli import main

main(prog_name="fusewise")
