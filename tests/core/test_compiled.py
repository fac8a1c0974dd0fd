from upkeep import python


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    source = "from tagfield.core.compiled import kernel\n@kernel\ndef double(x): return 2 * x"
    (tmp_path / "installed.py").write_text(source)
    tmp_path.chmod(0o555)
    environment = {"HOME": str(tmp_path), "PYTHONPATH": str(tmp_path), "PATH": "/usr/bin:/bin"}
    code = "import installed; print(installed.double(21))"
    assert python(code, env=environment, obeying_permissions=True).stdout == "42\n"
