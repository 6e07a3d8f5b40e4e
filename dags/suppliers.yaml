name: suppliers
records: data/suppliers.csv
id: id
preset: paper
fields: [name, address, city]
candidates: {keys: [name, address]}
crowd: {kind: simulated, truth: data/truth.csv}
budget: {answers: 300}
batch_size: 100
workspace: work
output: work/entities.csv
