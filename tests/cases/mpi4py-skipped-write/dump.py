from mpi4py import MPI

comm = MPI.COMM_WORLD
data = bytes(8 * comm.rank)
file = MPI.File.Open(comm, "dump.bin", MPI.MODE_CREATE | MPI.MODE_WRONLY)
if data:
    file.Write_ordered(data)
comm.Barrier()
file.Close()
