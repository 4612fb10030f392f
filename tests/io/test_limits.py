import numpy as np
import pandas as pd
import pytest

from gpuforest import io
from gpuforest.io.frames import numeric_table
from gpuforest.io.joining import with_ids_of

NAN = np.nan
GDSC = (
    "COSMIC_ID,DRUG_ID,DRUG_NAME,MIN_CONC,MAX_CONC,LN_IC50,AUC\n"
    "11,1,A,0.01,10,1.5,0.5\n12,1,A,0.001,2,2.5,0.5\n11,2,B,0.1,5,0.5,0.5\n12,3,B,0.2,20,0.7,0.5\n"
)


def limits(responses):
    return {drug: pytest.approx(list(row), nan_ok=True) for drug, row in io.limits_of(responses).iterrows()}


@pytest.mark.parametrize("layout", ["wide", "long", "drugs as rows"])
@pytest.mark.parametrize("ending", ["csv", "de.csv", "xlsx", "parquet"])
def test_a_bound_reads_as_its_number(tmp_path, layout, ending):
    cells = {"A": [">8", "> 8", "≥9.5", ">=8", "2.5"], "B": ["<0.01", "≤ 0.02", "<=-1", None, "1"], "C": ["1"] * 5}
    table = pd.DataFrame(cells, pd.Index([f"s{n}" for n in range(5)], name="sample")).rename_axis(columns="drug")
    table = table.replace(r"\.", ",", regex=True) if ending == "de.csv" else table
    table = {"wide": table, "long": table.stack().rename("response"), "drugs as rows": table.T}[layout].reset_index()
    write = {"xlsx": table.to_excel, "parquet": table.to_parquet}.get(ending, table.to_csv)
    write(path := tmp_path / f"responses.{ending}", index=False, **({"sep": ";"} if ending == "de.csv" else {}))
    read = io.read_responses(path, "low")
    np.testing.assert_array_equal(read[["A", "B"]].T, [[8, 8, 9.5, 8, 2.5], [0.01, 0.02, -1, NAN, 1]])
    assert limits(read) == {"A": [NAN, 8, NAN, NAN], "B": [0.02, NAN, NAN, NAN], "C": [NAN] * 4}


@pytest.mark.parametrize("cell", [">", ">NA", "<>8", ">8 uM"])
def test_what_only_resembles_a_bound_is_refused(saved, cell):
    with pytest.raises(io.TableError, match="line 4, column 'A'"):
        io.read_responses(saved(f"sample,A\ns1,1\ns2,2\ns3,{cell}\n"), "low")


def test_the_range_of_doses_is_each_drugs_widest(saved):
    expected = {"A": [NAN, NAN, 0.001, 10], "B_2": [NAN, NAN, 0.1, 5], "B_3": [NAN, NAN, 0.2, 20]}
    assert limits(io.read_responses(saved(GDSC), "ln_ic50")) == expected
    ccle = 'CCLE Cell Line Name,Compound,Doses (uM),IC50 (uM)\ns1,A,".0025,.08,8",8\ns2,A,".08,.8,2",1\n'
    assert limits(io.read_responses(saved(ccle), "low", "IC50 (uM)")) == {"A": [NAN, NAN, 0.0025, 8]}
    compounds = saved("master_cpd_id,cpd_name,top_test_conc_umol\n7,A,66\n", "compounds.csv")
    ctrp = saved("sample,master_cpd_id,auc\ns1,7,0.5\ns2,7,0.6\n")
    assert limits(io.read_responses(ctrp, "auc", options=io.ReadOptions(lookups=compounds)))["A"] == [NAN] * 3 + [66]
    assert limits(pd.DataFrame({"A": [1.0]})) == {"A": [NAN] * 4}


@pytest.mark.parametrize("content", ["sample,A\n" + "s1,>0.1\n" * 3, "sample,drug,response\n" + "s1,A,>0.1\n" * 3])
def test_equal_bounds_have_exactly_that_mean(saved, content):
    assert io.read_responses(saved(content), "low").loc["s1", "A"] == 0.1


def test_limits_survive_replicates_joins_and_new_ids(saved):
    lab = saved("sample,drug,ln_ic50\n11,A,>2\n11,A,1\n12,A,<-3\n", "lab.csv")
    joined = numeric_table(io.read_responses([saved(GDSC, "gdsc.csv"), lab], "ln_ic50"), "responses")
    mapped = with_ids_of(joined, ["x"], pd.DataFrame({"one": ["11"], "other": ["x"]}))
    assert mapped.loc["x", "A_lab"] == 1.5
    assert (limits(mapped)["A_lab"], limits(mapped)["A_gdsc"]) == ([-3, 2, NAN, NAN], [NAN, NAN, 0.001, 10])
    curves = io.read_responses(saved("sample,drug,dose,viability\n11,A,1,0.9\n11,A,10,<0.05\n"), "viability")
    mapped = with_ids_of(curves, ["x"], pd.DataFrame({"one": ["11"], "other": ["x"]}))
    assert limits(mapped) == {"A": [0.05, NAN, 1, 10]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GDSC, {"A": 10, "B": 20, "B_2": 5, "B_3": 20}),
        ("drug;tolerated\nA;0,5\nB;\n", {"A": 0.5}),
        ("drug_name,cmax_ng_ml,cmax_uM\nA,300,0.6\n", {"A": 0.6}),
    ],
)
def test_dose_limits(saved, text, expected):
    assert io.read_dose_limits(saved(text)).to_dict() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("drug,a,b\nA,1,2\n", "no column 'max_dose'"),
        ("drug,max_dose\nA,-2\n", "line 2.*not its logarithm"),
        ("drug,cmax_nM\nA,200\n", "unit of the IC50s"),
        ("drug,max_dose\nA,\n", "no value for any drug"),
    ],
)
def test_unclear_dose_limits_are_refused(saved, text, message):
    with pytest.raises(io.TableError, match=message):
        io.read_dose_limits(saved(text))
