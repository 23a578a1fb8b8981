"""The app's dealings with the terminal: keys, the clipboard, hang-ups and crashes."""
