import sqlite3
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pytest

from fastrec.data.reading import read

BASKETS = [["jam", "tea"], ["tea"]]
ANN = "select 'ann' as customer, 'tea' as item"
BOB = "select 'bob' as customer, 'jam' as item"


@pytest.fixture(params=["sqlite3", "duckdb"])
def database(request):
    with closing(pytest.importorskip(request.param).connect(":memory:")) as connection:
        yield connection


def test_a_connection_or_an_unused_cursor_asks_for_a_query(database):
    for source in (database, database.cursor(), [database.cursor()]):
        with pytest.raises(TypeError, match="holds no query's result: run a query"):
            read(source)


def test_a_list_of_cursors_is_read_like_a_list_of_files(database, contents):
    cursors = [database.cursor().execute(query) for query in (ANN, BOB)]
    assert contents(read(cursors)) == [("ann", ["tea"]), ("bob", ["jam"])]


def test_a_cursor_that_ran_two_queries_does_not_lose_the_first_silently(database):
    cursor = database.cursor()
    with pytest.raises(ValueError, match="one cursor several times"):
        read([cursor.execute(query) for query in (ANN, BOB)])


def test_a_cursor_may_give_its_rows_as_mappings(contents):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.row_factory = lambda _, row: {"item": row[1], "customer": row[0]}
        assert contents(read(connection.execute(ANN))) == [("ann", ["tea"])]


def test_sqlalchemy_results(contents):
    sqlalchemy = pytest.importorskip("sqlalchemy")
    engine, query = sqlalchemy.create_engine("sqlite://"), sqlalchemy.text(ANN)
    with engine.connect() as connection:
        run = connection.execute
        for source in (run(query), run(query).mappings(), run(query).mappings().all()):
            assert contents(read(source)) == [("ann", ["tea"])]
        for source in (connection, run(sqlalchemy.text("create table t (a)"))):
            with pytest.raises(TypeError, match="run a query"):
                read(source)
    engine.dispose()


def test_a_duckdb_relation_gives_what_its_cursor_does():
    query = """
        select n::hugeint as order_id, md5(n::text)::uuid as customer,
            'tea'::enum('tea', 'jam') as item, date '2024-01-01' + n::int as date,
            1.5::decimal(5, 2) as quantity
        from range(3) t(n)
    """
    with closing(pytest.importorskip("duckdb").connect()) as connection:
        by_arrow, by_row = read(connection.sql(query)), read(connection.execute(query))
    pd.testing.assert_frame_equal(by_arrow.to_frame(), by_row.to_frame())


def test_an_arrow_column_of_lists_holds_baskets(contents):
    assert contents(read(pa.chunked_array([BASKETS]))) == contents(read(BASKETS))


@pytest.mark.parametrize("name", ["", "bought"])
def test_a_polars_series_of_lists_holds_baskets(name, contents):
    series = pytest.importorskip("polars").Series(name, BASKETS)
    assert contents(read(series)) == contents(read(BASKETS))


def test_a_column_may_be_called_like_a_method_of_another_source(contents):
    frame = pd.DataFrame({"customer": ["ann"], "item": "tea", "collect": True, "fetchall": 1})
    assert contents(read(frame)) == [("ann", ["tea"])]
