from cross3dvg.cli import main

main()
