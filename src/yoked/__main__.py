from yoked.cli import main

main()
