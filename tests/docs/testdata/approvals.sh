cp sample.pdf ticket.pdf
given <<<'approvalForms: [{name: Expense, approvers: [lead@example.com], fields: [{name: Amount, type: number}]}]'
before approvalForms as
after 'Train to Leeds' 'expense=$(first_id <<<"$printed")'
after 'Q3 report' 'ID=$expense; report=$(first_id <<<"$printed")'
after 'approvals file' 'cmp ticket.pdf sample.pdf'
before 'approvals approve' 'as lead'
before 'approvals delegate' 'as a; ID=$report'
