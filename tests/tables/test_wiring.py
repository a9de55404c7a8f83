import pytest

from nngraph import Error, load
from nngraph.tables import delimited
from nngraph.tables.wiring import read_wiring

LINKS = [("one", "two", 2), ("two", "six", -1.5), ("six", "one", 3), ("one", "six", 1)]
BARE = "".join(f"{a},{b},{w}\n" for a, b, w in LINKS)


def links(wiring):
    weights = [None] * len(wiring.source) if wiring.weight is None else wiring.weight
    ends = zip(wiring.source, wiring.target, weights, strict=True)
    return sorted((wiring.names[i], wiring.names[j], w) for i, j, w in ends)


@pytest.mark.parametrize(
    "text",
    [
        BARE,
        "from,to,weight\n" + BARE,
        "Neuron 1,Neuron 2,Nbr\n" + BARE,
        "left,right,size\n" + BARE,
        "A title\n\nSource,Target,Weight\n" + BARE.replace(",", " , "),
        BARE.replace("six,one", "six,ONE"),
        BARE.replace(",", ";").replace(".", ","),
        "note,Synapses,post_id,pre_id\n" + "".join(f"x,{w},{b},{a}\n" for a, b, w in LINKS),
        ",a,b,c\n" + "".join(f"{n},{a},{b},{w}\n" for n, (a, b, w) in enumerate(LINKS)),
        "pre/post,one,two,six\none,0,2,1\ntwo,0,0,-1.5\nsix,3,0,0\n",
        ",six,one,two\none,1,,2\ntwo,-1.5,,\nsix,,3,\n",
        "one,two,six\n0,2,1\n0,0,-1.5\n3,0,0\n",
        "one 0 2 1\ntwo 0 0 -1.5\nsix 3 0 0\n",
        "one two six\none 0 2 1\ntwo 0 0 -1.5\nsix 3 0 0\n",
    ],
)
def test_lists_and_matrices_give_the_same_wiring(file, text):
    wiring = read_wiring(file(text))
    assert wiring.names == ["one", "two", "six"] and links(wiring) == sorted(LINKS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\nb,c\n", [("a", "b", None), ("b", "c", None)]),
        ("a,b\n", [("a", "b", None)]),
        ("a,b,1\n", [("a", "b", 1)]),
        ("source target\nx X\n", [("x", "X", None)]),
        ("a,b,1\nb,a,2\n", [("a", "b", 1), ("b", "a", 2)]),
        ("pre,post,1\npost,out,2\n", [("post", "out", 2), ("pre", "post", 1)]),
        ("0 5\n7 0\n", [("0", "1", 5), ("1", "0", 7)]),
        (",7,9\n7,0,5\n9,1,0\n", [("7", "9", 5), ("9", "7", 1)]),
        ("NA,007\n007,7.0\n7,a\n", [("007", "7", None), ("7", "a", None), ("NA", "007", None)]),
    ],
)
def test_small_files_lose_no_row(file, text, expected):
    assert links(read_wiring(file(text))) == expected


@pytest.mark.parametrize("large", [0, 10**6])
def test_long_numeric_names_keep_every_digit(file, monkeypatch, large):
    monkeypatch.setattr(delimited, "LARGE", large)
    names = ["720575940621039145", "720575940621039146"]
    assert read_wiring(file("pre_root_id,post_root_id\n" + ",".join(names))).names == names


def test_a_count_line_declares_the_nodes(file):
    wiring = read_wiring(file("4 2 \n2 4 1\n1 2 -1\n"))
    assert wiring.names == ["1", "2", "3", "4"] and links(wiring) == [("1", "2", -1), ("2", "4", 1)]


def test_where_keeps_every_name_and_only_the_matching_rows(file):
    path = file("u1,u2,type,n,m\na,b,Gap,1,5\nc,a, chemical ,2,6\nb,a,Chemical,3,7\n")
    wiring = read_wiring(path, "u1", 1, "m", where={"Type": "chemical"})
    assert wiring.names == ["a", "b", "c"] and links(wiring) == [("b", "a", 7), ("c", "a", 6)]
    with pytest.raises(Error, match="Did you mean 'Gap'"):
        read_wiring(path, weight="n", where={"type": "gaps"})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0 1 5\n1 2 6\n2 0 7\n", "both as a matrix and as a list"),
        ("a b {'weight': 2}\nb c {'weight': 3}\n", "write_weighted_edgelist"),
        ("a\nb\n", "no column for `to`"),
        ("Target,Weight,Type\na,1,x\nb,2,x\n", "no column for `from`"),
        ("from,to,n,m\na,b,1,2\n", "Say which with `weight`"),
        ("a,b,1\nb,,2\nb,a,2\nb,a,2\n", "csv:2: .*no value"),
        ("a,b,1\nb,c,\nb,a,2\nb,a,2\n", "csv:2: .*no value"),
        (",a,b,c\na,0,1,1\nb,1,0,1\n", "no row for column 'c'"),
        ("4 3\n2 4 1\n1 2 1\n", "csv:1: this row has 2 cells"),
    ],
)
def test_doubtful_wiring_is_refused(file, text, words):
    with pytest.raises(Error, match=words):
        read_wiring(file(text))


@pytest.mark.parametrize(
    ("name", "where", "counts"),
    [
        ("herm_full_edgelist.csv", None, (448, 7379, 0)),
        ("herm_full_edgelist.csv", {"Type": "chemical"}, (448, 4681, 0)),
        ("Chem_sortRC.csv", None, (279, 2217, 80)),
        ("G14.txt", None, (800, 4694, 0)),
        ("G22.txt", None, (2000, 19990, 0)),
    ],
)
def test_public_wiring_reads_as_it_is(public, name, where, counts):
    wiring = read_wiring(public / name, where=where)
    assert (len(wiring.names), len(wiring.source), (wiring.weight < 0).sum()) == counts


def test_an_unfamiliar_header_is_never_a_connection(file):
    path = file("Caller,Callee\nann,bob\nbob,cy\n")
    with pytest.raises(Error, match=r"table.csv:1: .*a header or a connection"):
        read_wiring(path)
    assert read_wiring(path, "Caller", "Callee").names == ["ann", "bob", "cy"]


@pytest.mark.parametrize(("column", "cells"), [("id", (7, 9)), ("Year", (2001, 2002)), ("notes", ("", ""))])
def test_a_column_that_only_describes_the_rows_is_not_the_weights(file, column, cells):
    assert read_wiring(file("from,to,{}\na,b,{}\nb,c,{}\n".format(column, *cells))).weight is None


@pytest.mark.parametrize("cells", [("Type", "Undirected", "Directed"), ("symmetric", "true", "false")])
def test_an_undirected_row_runs_both_ways(file, cells):
    wiring = read_wiring(file("Source,Target,Weight,{}\na,b,2,{}\nb,c,3,{}\n".format(*cells)))
    assert links(wiring) == [("a", "b", 2), ("b", "a", 2), ("b", "c", 3)]


def test_connections_of_several_delays_need_an_edge_for_each(file):
    path = str(file("from,to,weight,delay\na,b,2,1\nb,a,3,5\n"))

    def network(**connect):
        edge = {"from": "n", "to": "n", "connect": {"file": path, **connect}}
        return load({"outputs": ["n"], "nodes": {"n": {"labels": {"file": path}}}, "edges": [edge]})

    with pytest.raises(Error, match="differ in `delay`"):
        network()
    assert network(where={"delay": 5}).weights("n", "n").tolist() == [[0, 0], [3, 0]]
