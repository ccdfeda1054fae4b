given <<<'employees: [{name: clerk}]'
given <<<'workflows: [{name: report, inputs: [{name: days, type: integer}], nodes: [{id: write, prompt: Report.}]}]'
