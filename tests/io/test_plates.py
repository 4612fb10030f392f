import pytest

from gpuforest.io import TableError, read_cmax, read_drug_names, read_plates

HEADER = "SCAN_ID,COSMIC_ID,CELL_LINE_NAME,POSITION,TAG,DRUG_ID,CONC,INTENSITY\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return tmp_path / "table.csv"

    return save


def test_plates_saved_by_r_or_pandas_keep_their_ids(saved):
    wells = read_plates(saved(HEADER + "01,753608.0,PC-14,1,B,NA,NA,5\n02,NA,Own,2,L1-D1-S,1003.0,1e-04,900\n"))
    assert wells["plate"].tolist() == ["01", "02"]
    assert wells["sample"].tolist() == ["753608", "Own"]
    assert wells["drug"].isna().tolist() == [True, False]
    assert wells.iloc[1][["drug", "dose", "intensity"]].tolist() == ["1003", 0.0001, 900]


def test_cmax_goes_by_id_where_there_is_one(saved):
    cmax = read_cmax(saved("Drug name;DRUG_ID;Cmax (µM)\nA;7;0,5\nB;;2\nC;9;\n"))
    assert cmax.to_dict() == {"7": 0.5, "B": 2}


def test_names_may_repeat_if_they_agree(saved):
    assert read_drug_names(saved("DRUG_ID,DRUG_NAME\n7,A\n7,A\n8,A\n,B\n")).to_dict() == {"7": "A", "8": "A"}


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_plates, HEADER.replace("TAG", "KIND") + "1,2,a,1,B,,,5\n", "no column 'TAG'"),
        (read_plates, HEADER + "1,2,a,1,B,,,5\n,2,a,2,B,,,5\n", "line 3, column 'SCAN_ID'"),
        (read_plates, HEADER + "1,2,a,1,,7,1,5\n", "line 2, column 'TAG'"),
        (read_plates, HEADER + "1,2,a,1,L1-D1-S,7,-2,5\n", "not its log"),
        (read_plates, HEADER + "1,2,a,1,B,,,OVER\n", "'OVER' is not a finite number"),
        (read_cmax, "drug,cmax_nM\nA,5\n", "no columns 'drug' and 'cmax_uM'"),
        (read_cmax, "drug,cmax\nA,0\n", "above 0"),
        (read_cmax, "drug,cmax\nA,1\nA,2\n", "'A' with different values"),
        (read_drug_names, "drug_id,drug_name\n7,A\n7,B\n", "'7' with different values"),
    ],
)
def test_bad_tables_are_named(saved, reader, text, message):
    with pytest.raises(TableError, match=message):
        reader(saved(text))
