prints 'ffai ask' 'An answer.'
