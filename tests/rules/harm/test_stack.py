def test_subclass_appended_leaves_the_write_tools_on_offer(harm):
    agent = harm.load("subclass-appended/bad_read_only_files.py").agent

    assert "write_file" in harm.first_request(agent).tools
