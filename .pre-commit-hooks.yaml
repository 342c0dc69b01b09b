- id: rulec-lint
  name: rulec lint
  description: Report faults in files of rules. Pass --schema or --data in `args`.
  entry: rulec lint
  # The project's own rulec, since a private environment would install torch a second time.
  language: system
  files: \.rules$
- id: rulec-fmt
  name: rulec fmt
  description: Rewrite files of rules in canonical form. Pass --schema or --data in `args`.
  entry: rulec fmt
  language: system
  files: \.rules$
