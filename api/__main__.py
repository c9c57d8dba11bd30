from eggfold.cli.main import main

main()
