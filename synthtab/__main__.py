from synthtab.cli import main

main()
