from rulec.cli.main import main

main()
