- hosts: all
  gather_facts: false
  tasks:
    - shell: echo order >> /var/orders
