from coarsefit.cli import main

main()
