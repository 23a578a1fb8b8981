from council_tui.cli import main

main()
