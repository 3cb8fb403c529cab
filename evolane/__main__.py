from evolane.cli.main import main

main()
