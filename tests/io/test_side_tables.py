import pytest

from gpuforest.io import TableError, read_id_map, read_labels, read_samples, read_smiles, read_split, read_thresholds


def test_samples(saved):
    table = read_samples(saved("Patient ID,sample,age,Tissue\np1,007,5,lung\np1,007,6,lung\n,s2,7,NA\n"))
    assert table.fillna("?").to_dict("index") == {
        "007": {"tissue": "lung", "patient": "p1"},
        "s2": {"tissue": "?", "patient": "?"},
    }


@pytest.mark.parametrize(
    "content",
    [
        "line,subtype\n007,None\nHT-29,1\nC32,\n",
        "My labels\nsample;tissue;class\n007;lung;None\nHT-29;skin;1\n",
        '"subtype"\n"007","None"\n"HT-29",1\n',
        ",sample,subtype\n0,007,None\n1,HT-29,1\n",
    ],
)
def test_labels(saved, content):
    assert read_labels(saved(content)).to_dict() == {"007": "None", "HT-29": "1"}


def test_split(saved):
    split = read_split(saved("id,x,Split\na,1,Training\nb,1,cal\nc,1,hold-out\nd,1,\n"))
    assert split.to_dict() == {"a": "train", "b": "calibration", "c": "test"}


def test_smiles(saved):
    smiles = read_smiles(saved("DRUG_ID,DRUG_NAME,SMILES\n1,A,C#N\n2,A,C#N\n3,B,\n"))
    assert smiles.to_dict() == {"A": "C#N"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("drug;value\nA;0,5\nB;\n", {"A": (0.5,)}),
        ("drug,upper_threshold,lower_threshold,n\nA,0.7,0.3,9\nB,,0.5,9\n", {"A": (0.3, 0.7), "B": (0.5,)}),
        ("drug_id,drug_name,threshold\n1,A,1\n2,A,2\n3,B,3\n", {"A_1": (1,), "A_2": (2,), "B": (3,)}),
    ],
)
def test_thresholds(saved, content, expected):
    assert read_thresholds(saved(content)) == expected


@pytest.mark.parametrize(
    "content",
    [
        "ours,theirs\n007,906826\nB,\n",
        ",cell_line,tissue,patient_id,cosmic_id\n0,007,lung,p1,906826.0\n1,B,lung,p1,NA\n",
    ],
)
def test_id_map(saved, content):
    assert read_id_map(saved(content)).to_numpy().tolist() == [["007", "906826"], ["B", ""]]


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (read_samples, "id,age\ns1,5\n", "no column 'tissue' or 'patient'.*'id', 'age'"),
        (read_samples, "tissue\nlung\n", "no column of sample ids"),
        (read_samples, "id,tissue\ns1,lung\ns1,skin\n", "repeats the sample 's1' with different values"),
        (read_samples, "id,patient\ns1,P1\ns2,p1\n", "both 'P1' and 'p1' as a patient"),
        (read_labels, "id,a,b\ns1,x,y\n", "no column 'label'"),
        (read_labels, "id,label\n,x\n", "line 2 has no sample id"),
        (read_labels, "s1,lung\ns2,skin\n", "header of column names is needed"),
        (read_split, "id,split\ns1,train\ns2,validation\n", "line 3, column 'split' has 'validation'"),
        (read_split, "id,split\ns1,train\ns1,test\n", "repeats the sample 's1'"),
        (read_smiles, "A,CCO\nB,CCN\n", "no column 'smiles'"),
        (read_thresholds, "drug,a,b\nA,1,2\n", "no clear thresholds"),
        (read_thresholds, "drug,threshold\nA,1\nA,2\n", "repeats the drug 'A'"),
        (read_thresholds, "A,1.5\nB,2\n", "header of column names is needed"),
        (read_id_map, "HT-29,ACH-000552\nC32,ACH-000580\n", "header of column names is needed"),
        (read_id_map, "id,tissue,age\ns1,lung,5\n", "no two columns of ids"),
    ],
)
def test_faults_are_named(saved, reader, content, message):
    with pytest.raises(TableError, match=f"table.csv.*{message}"):
        reader(saved(content))


def test_real_side_tables(shared_data):
    gdsc = shared_data / "gdsc"
    assert read_samples(gdsc / "cell_lines.csv.gz")["tissue"].nunique() == 19
    assert list(read_split(gdsc / "irinotecan_cmax_split.csv.gz").value_counts()) == [494, 152, 152]
    assert len(read_smiles(gdsc / "gdsc2_drugs.csv.gz")) == 166
    assert read_thresholds(gdsc / "gdsc1_v17_drugs.csv.gz")["Selumetinib_1498"] == (-0.22378,)
    ids = read_id_map(shared_data / "ccle" / "cell_lines.csv.gz")
    assert list(ids.iloc[1]) == ["22RV1_PROSTATE", "22Rv1", "ACH-000956", "924100"]
