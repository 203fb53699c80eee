from sumsift.corpus.flags import flags_that_apply


def test_each_corpus_gets_the_flags_that_fit_it(save):
    own = str(save("own.csv", "March\nNote;Gist\nLe café;Café\n".encode("cp1252")))
    pool = str(save("pool.csv", "text,summary\nLe café ferme.,Fermé\n"))
    assert flags_that_apply([pool, own], {"document": "note", "id": ""}, "cp1252") == [
        {"path": pool, "id": ""},
        {"path": own, "id": "", "document": "note", "encoding": "cp1252"},
    ]
