from eggfold.cli import main

main()
