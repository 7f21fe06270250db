from wakecast.cli.main import main

main()
