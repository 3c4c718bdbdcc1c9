from fastrec.cli.terminal import show_table


def test_cells_are_aligned_whole_and_never_markup(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    names = ["[bold]:smile:", "緑茶", "a long name " * 30 + "ends"]
    show_table({"[red]n": [1, 2000, None], "name": names, "score": [0.5, 0.25, 0]})
    width = len(names[2])
    assert capsys.readouterr().out.splitlines() == [
        f"[red]n  {'name':{width}}   score",
        f"     1  {names[0]:{width}}  0.5000",
        f" 2,000  {names[1]:{width - 2}}  0.2500",
        f"     -  {names[2]}       0",
    ]


def test_a_wide_table_continues_below_with_its_keys(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "18")
    show_table({"model": ["als"], "R@10": [1.0], "NDCG": [20.0], "HLU": [3.0]}, keys=1)
    expected = "model  R@10   NDCG\nals    1.00  20.00\n\nmodel   HLU\nals    3.00\n"
    assert capsys.readouterr().out == expected
