from nextfix_services.cli import main

main(prog_name="nextfix")
