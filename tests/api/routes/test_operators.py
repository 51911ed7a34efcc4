def test_operators_are_searched_and_paged(client):
    page = client.get("/v1/operators?q=scaler&library=sklearn&limit=1&offset=1").json()
    assert (page["total"], [each["name"] for each in page["items"]]) == (4, ["MinMaxScaler"])
    refused = client.get("/v1/operators?stage=encoder")
    assert refused.status_code == 422
    assert "Did you mean 'encode'" in refused.json()["error"]["message"]


def test_one_operator_has_its_parameters(client):
    found = client.get("/v1/operators/MinMaxScaler").json()
    assert found["parameters"][0]["default"] == "(0, 1)"
    assert client.get("/v1/operators/os.system").status_code == 404
