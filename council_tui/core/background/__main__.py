import os

if __name__ == "__main__":
    # The first process ends at once, so the one that works is no descendant of the terminal's.
    if hasattr(os, "fork") and os.fork():
        os._exit(0)

    from council_tui.core.background.process import main

    main()
