from tadcli.cli.main import main

main()
