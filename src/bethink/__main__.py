from bethink.cli import main

main()
