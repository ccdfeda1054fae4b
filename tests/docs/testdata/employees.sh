before employees.yaml 'cp example.yaml employees.yaml'
prints 'tasks create' 'An answer.'
