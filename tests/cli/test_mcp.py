def test_a_flag_beats_its_variable_which_beats_the_dotenv_file(cli, home, monkeypatch):
    (home / "env").write_text("COUNCIL_MATERIALS_ROOT=from-file\n")
    monkeypatch.setenv("COUNCIL_ENV_FILE", str(home / "env"))
    assert "from-file, which is not a folder" in cli.error("mcp")
    monkeypatch.setenv("COUNCIL_MATERIALS_ROOT", "from-variable")
    assert "from-variable" in cli.error("mcp")
    assert "from-flag" in cli.error("mcp", "--materials-root", "from-flag")
