mkdir returns
printf -- '---\nname: returns\ndescription: Use for a return.\n---\nAsk for the order number.\n' >returns/SKILL.md
prints 'skills show' 'Ask for the order number.'
