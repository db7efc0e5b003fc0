# The calls that Kubespray makes, in its order and spelling. `kubeadm` is whichever program has that name on the PATH.
- name: Supply the kubelet
  hosts: all
  tasks:
    - name: Write its service and files
      ansible.builtin.template: { src: '{{ item.src }}', dest: '{{ item.dest }}', mode: '0644' }
      loop:
        - { src: kubelet.service.j2, dest: /etc/systemd/system/kubelet.service }
        - { src: kubelet.env.j2, dest: /etc/kubernetes/kubelet.env }
        - { src: kubelet-config.yaml.j2, dest: /etc/kubernetes/kubelet-config.yaml }
    - name: Start it before there is a cluster
      ansible.builtin.systemd_service: { name: kubelet, enabled: true, state: started, daemon_reload: true }

- name: Configure the control planes
  hosts: control_plane
  tasks:
    - ansible.builtin.import_tasks: configure.yml

- name: Create the cluster
  hosts: cp1
  tasks:
    - name: List the images
      ansible.builtin.shell: kubeadm config images list --config={{ config }} | grep -Ev 'coredns|pause'
      register: images
      failed_when: images.stdout_lines | length != 5
    - name: Run init
      ansible.builtin.command: >-
        timeout -k 300s 300s kubeadm init --config={{ config }} --ignore-preflight-errors={{ ignored }}
        --skip-phases=addon/coredns --upload-certs
      register: init
      failed_when: init.rc != 0 or init.stdout is not search('kubeadm join')
    - name: Create a token, and delete it
      ansible.builtin.shell: >-
        kubeadm --kubeconfig {{ admin }} token delete $(kubeadm --kubeconfig {{ admin }} token create)
    - name: Create the token to join with
      ansible.builtin.command: kubeadm --kubeconfig {{ admin }} token create
      register: token
    - name: Upload the certificates again
      ansible.builtin.command: kubeadm init phase --config {{ config }} upload-certs --upload-certs
      register: upload
    - name: Use a user's kubeconfig
      ansible.builtin.shell: |
        kubeadm kubeconfig user --client-name=admin-lab --org=kubeadm:cluster-admins --config {{ config }} >/root/user.conf
        kubectl --kubeconfig /root/user.conf get nodes

- name: Join the others
  hosts: cp2:worker
  serial: 1
  tasks:
    - name: Write the configuration
      ansible.builtin.template:
        src: join.yaml.j2
        dest: /etc/kubernetes/kubeadm-client.conf
        mode: '0640'
        validate: kubeadm config validate --config %s
    - name: Run join
      ansible.builtin.command: >-
        kubeadm join --config /etc/kubernetes/kubeadm-client.conf
        --ignore-preflight-errors=DirAvailable--etc-kubernetes-manifests,{{ ignored }} --skip-phases=
    - name: Find the line in kubelet.conf that Kubespray edits
      ansible.builtin.command: "grep -q '^    server: https' /etc/kubernetes/kubelet.conf"
    - name: Wait until the Node is Ready
      ansible.builtin.command: '{{ kubectl }} wait --for=condition=Ready node/{{ inventory_hostname }} --timeout=120s'
      delegate_to: cp1
