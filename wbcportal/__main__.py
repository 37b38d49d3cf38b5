from wbcportal.cli import main

main()
