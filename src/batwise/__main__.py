from batwise.cli.main import main

main()
