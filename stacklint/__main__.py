from stacklint.cli import main

main()
