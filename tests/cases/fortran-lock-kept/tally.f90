program tally
  use mpi_f08
  implicit none
  integer :: rank
  integer, asynchronous :: counter(1), seen(1)
  type(MPI_Win) :: win
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  counter = 0
  call MPI_Win_create(counter, 4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
  if (rank == 1) call peek()
  call MPI_Barrier(MPI_COMM_WORLD)
  if (rank /= 1) call peek()
  call MPI_Barrier(MPI_COMM_WORLD)
  call MPI_Win_free(win)
  call MPI_Finalize()
contains
  subroutine peek()
    call MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win)
    call MPI_Get(seen, 1, MPI_INTEGER, 0, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, win)
    call MPI_Win_flush(0, win)
    if (seen(1) == 0) return
    call MPI_Win_unlock(0, win)
  end subroutine
end program
