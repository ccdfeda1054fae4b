given <<<'employees: [{name: researcher}, {name: counsel}, {name: analyst}]'
before restock.yaml 'cp example.yaml restock.yaml'
prints 'workflows run' 'Nothing was ordered.'
