groups: [{name: staff, members: [user0@example.com]}]
projects:
  - {name: Big, open: true}
  - {name: Team, members: [user1@example.com, user2@example.com]}
budgets: [{name: each, user: "*", monthlyUsd: 1000}]
employees: [{name: clerk}, {name: away}]
planning: {leader: nexus}
workflows: [{name: note, nodes: [{id: write, prompt: "Errand: none"}]}]
workspaces: [{name: shop, project: Big}]
collections: [{name: handbook}]
memories: [{name: holidays, description: The office shuts for the holidays}]
