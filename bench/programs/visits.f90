! The large grid of visits.c, with the same subscripts and so the other order in memory.
program visits
  implicit none
  double precision, allocatable :: grid(:, :)
  integer :: i, j

  allocate (grid(3600, 3500))
  do concurrent(j=1:3500, i=1:3600)
    grid(i, j) = (i - 1) * 3500 + j - 1
  end do
  do i = 0, 3
    call visit(grid)
  end do

contains

  subroutine visit(grid)
    double precision, intent(inout) :: grid(:, :)
    grid(1, 1) = 0 ! at: visit
  end subroutine
end program
